-- Terms are folded further and stemmed, so every document is indexed anew. The index keeps each
-- document's terms, which it needs in order to erase them at once when the document goes.
DROP TABLE ditto_text;
CREATE VIRTUAL TABLE ditto_terms USING fts5 (terms, columnsize = 0, tokenize = 'ascii');
INSERT INTO ditto_terms (ditto_terms, rank) VALUES ('secure-delete', 1);
DELETE FROM ditto_stale_text;
UPDATE ditto_documents SET term_count = NULL WHERE term_count IS NOT NULL;

-- Replaced metadata leaves its index at once too.
DROP TRIGGER ditto_metadata_changed;
CREATE TRIGGER ditto_metadata_changed AFTER UPDATE ON memories
WHEN new.metadata IS NOT old.metadata BEGIN
  DELETE FROM ditto_fields WHERE document = (SELECT document FROM ditto_documents WHERE id = new.id);
  UPDATE ditto_documents SET has_fields = 0 WHERE id = new.id;
END;
DELETE FROM ditto_fields
WHERE document IN (SELECT document FROM ditto_documents WHERE has_fields = 0);

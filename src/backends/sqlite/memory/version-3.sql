-- Threads (1) and documents (2) are kept apart from ordinary records (0). The triggers cannot read
-- JSON, so every document begins as ordinary: the store's own write or the field index then moves it.
ALTER TABLE ditto_documents ADD COLUMN section INTEGER NOT NULL DEFAULT 0;
UPDATE ditto_documents SET section = found.section FROM (
  SELECT id, CASE json_extract(metadata, '$.kind')
    WHEN 'ditto.thread' THEN 1 WHEN 'ditto.document' THEN 2 ELSE 0 END AS section
  FROM memories WHERE metadata LIKE '%"ditto.%' AND json_valid(metadata)
) found WHERE ditto_documents.id = found.id;

CREATE INDEX ditto_by_section ON ditto_documents (section);
DROP INDEX ditto_without_text;
CREATE INDEX ditto_without_text ON ditto_documents (section) WHERE term_count IS NULL;

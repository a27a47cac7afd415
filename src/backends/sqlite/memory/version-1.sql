-- The records. Other programs create, read and write this table too.
CREATE TABLE IF NOT EXISTS memories (
  id TEXT PRIMARY KEY, memory_key TEXT UNIQUE, content TEXT NOT NULL, metadata TEXT
);

-- All else is derived from it. A document is one version of a record's content: its number is
-- never used again, so an index catches up by reading the numbers past its last.
CREATE TABLE ditto_documents (
  document INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT UNIQUE,
  term_count INTEGER, -- NULL until it is in ditto_text
  has_fields INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX ditto_without_text ON ditto_documents (document) WHERE term_count IS NULL;
CREATE INDEX ditto_without_fields ON ditto_documents (document) WHERE has_fields = 0;

CREATE TABLE ditto_fields (
  document INTEGER NOT NULL, name TEXT NOT NULL, value NOT NULL, PRIMARY KEY (document, name)
) WITHOUT ROWID;
CREATE INDEX ditto_fields_by_value ON ditto_fields (name, value);

CREATE VIRTUAL TABLE ditto_text USING fts5 (
  terms, content = '', contentless_delete = 1, tokenize = 'ascii'
);
CREATE TABLE ditto_stale_text (document INTEGER PRIMARY KEY);

CREATE TABLE ditto_vectors (
  document INTEGER NOT NULL, model TEXT NOT NULL, vector BLOB NOT NULL, UNIQUE (document, model)
);

-- Tells the caches of every process that documents have gone.
CREATE TABLE ditto_removals (total INTEGER NOT NULL);
INSERT INTO ditto_removals VALUES (0);

-- The triggers run inside other programs' SQLite, so they use no function and no virtual table.
CREATE TRIGGER ditto_inserted AFTER INSERT ON memories BEGIN
  DELETE FROM ditto_documents WHERE id = new.id; -- REPLACE fires no delete trigger
  INSERT INTO ditto_documents (id) VALUES (new.id);
END;

CREATE TRIGGER ditto_content_changed AFTER UPDATE ON memories
WHEN new.content IS NOT old.content OR new.id IS NOT old.id BEGIN
  DELETE FROM ditto_documents WHERE id = old.id OR id = new.id;
  INSERT INTO ditto_documents (id) VALUES (new.id);
END;

CREATE TRIGGER ditto_metadata_changed AFTER UPDATE ON memories
WHEN new.metadata IS NOT old.metadata BEGIN
  UPDATE ditto_documents SET has_fields = 0 WHERE id = new.id;
END;

CREATE TRIGGER ditto_deleted AFTER DELETE ON memories BEGIN
  DELETE FROM ditto_documents WHERE id = old.id;
END;

CREATE TRIGGER ditto_document_removed AFTER DELETE ON ditto_documents BEGIN
  DELETE FROM ditto_fields WHERE document = old.document;
  DELETE FROM ditto_vectors WHERE document = old.document;
  INSERT INTO ditto_stale_text SELECT old.document WHERE old.term_count IS NOT NULL;
  UPDATE ditto_removals SET total = total + 1;
END;

-- Naming every column refuses a table of the same name and another shape.
INSERT INTO ditto_documents (id)
SELECT id FROM (SELECT id, memory_key, content, metadata FROM memories);

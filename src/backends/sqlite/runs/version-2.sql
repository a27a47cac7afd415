-- `src/runs` gives the texts their meaning. Times are Unix milliseconds. No table has a name of
-- version 1, so a process of that release which still has the file open fails, and writes nothing.

CREATE TABLE run_heads (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  user TEXT NOT NULL,           -- Empty for a run that names none.
  holder INTEGER,               -- The byte of this file that the store advancing it keeps locked.
  created_at INTEGER NOT NULL,
  cancelled_at INTEGER,         -- The one column that a store may set in a run that another holds.
  updated_at INTEGER NOT NULL,
  status TEXT NOT NULL,         -- How it was left. While its holder lives it is running.
  entry_count INTEGER NOT NULL,
  header TEXT NOT NULL
) STRICT;

CREATE INDEX run_heads_by_user ON run_heads (user);

CREATE INDEX run_heads_in_progress ON run_heads (key)
WHERE holder IS NOT NULL OR (status = 'interrupted' AND cancelled_at IS NULL);

-- In the order of writing, so that one commit for many runs touches few pages.
CREATE TABLE run_entries (
  run INTEGER NOT NULL,
  number INTEGER NOT NULL,
  kind TEXT NOT NULL,
  body TEXT NOT NULL
) STRICT;

CREATE UNIQUE INDEX run_entries_in_order ON run_entries (run, number);

CREATE TABLE run_values (
  key INTEGER PRIMARY KEY,
  name BLOB NOT NULL UNIQUE,    -- The first 16 bytes of the SHA-256 of `text`.
  text TEXT NOT NULL
) STRICT;

CREATE TABLE run_value_uses (
  run INTEGER NOT NULL,
  value INTEGER NOT NULL,
  first_entry INTEGER NOT NULL, -- A fork from before this entry does not need it.
  PRIMARY KEY (run, value)
) STRICT, WITHOUT ROWID;

CREATE INDEX run_value_users ON run_value_uses (value);

-- Every BLOB outside `run_pieces` is a value: JSON text in which a byte 0x01 and the 20 bytes after it
-- stand for the body of the piece with that hash. NULL is no value. Times are Unix milliseconds.

CREATE TABLE run_pieces (
  hash BLOB NOT NULL UNIQUE, -- The start of the SHA-256 of `body`, which may refer to other pieces.
  uses INTEGER NOT NULL,     -- References to it, from values and from other pieces.
  body BLOB NOT NULL
) STRICT;

CREATE TABLE runs (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  agent_id TEXT NOT NULL,
  status TEXT NOT NULL,      -- How it was left. While it has a holder it is running.
  holder INTEGER,            -- Names the file that the process advancing it keeps locked.
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  iteration INTEGER NOT NULL,
  definition BLOB NOT NULL,
  input BLOB NOT NULL,
  metadata BLOB,
  forked_from BLOB,
  checkpoint BLOB,
  result BLOB,
  error BLOB
) STRICT;

CREATE INDEX runs_by_holder ON runs (holder) WHERE holder IS NOT NULL;

CREATE TABLE run_calls (
  key INTEGER PRIMARY KEY,
  run INTEGER NOT NULL,
  iteration INTEGER NOT NULL,
  graph_id TEXT NOT NULL,
  node_id TEXT NOT NULL,
  node TEXT NOT NULL,
  attempt INTEGER NOT NULL,
  status TEXT NOT NULL,
  started_at REAL NOT NULL,
  ended_at REAL,
  input BLOB,
  output BLOB,
  error BLOB,
  usage BLOB                 -- Never refers to a piece.
) STRICT;

CREATE INDEX run_calls_by_place ON run_calls (run, iteration, node_id);

CREATE TABLE run_boundaries (
  run INTEGER NOT NULL,
  iteration INTEGER NOT NULL,
  progress BLOB NOT NULL,    -- The `state` of the checkpoint made there.
  state_update BLOB,
  PRIMARY KEY (run, iteration)
) STRICT;

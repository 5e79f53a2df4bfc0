-- Run format 2. Boxes, shares and grounds are JSON, shapes are WKB in the source's full-size,
-- upright pixels, and descriptors are float16.
CREATE TABLE facts (name TEXT PRIMARY KEY, value NOT NULL);

-- A row is one content. It follows its file when that moves, and never passes to another file.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL, position INTEGER NOT NULL,
    source BLOB NOT NULL, seconds REAL, page INTEGER NOT NULL DEFAULT 0,
    stamp TEXT NOT NULL,  -- the file's size and time
    sha256 TEXT,
    logged TEXT,  -- its camera in the flight log
    placing TEXT NOT NULL DEFAULT '',  -- changes whenever its ground would
    ground TEXT, corrected TEXT, plane TEXT,  -- as read, and as aligned with its neighbours
    reduction INTEGER NOT NULL DEFAULT 1,
    tiles INTEGER,  -- of a mosaic; 0 for any other frame; NULL until the file has been opened
    failure TEXT
);

-- What was examined in one piece: a frame, or a tile of a mosaic. A second look replaces the row.
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE, tile INTEGER NOT NULL,
    looked INTEGER NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0,  -- no longer competes for second looks
    swept REAL, doubt REAL,  -- of the sweep, which chooses the second looks
    box TEXT NOT NULL, pixels INTEGER NOT NULL,  -- those that hold data
    score REAL NOT NULL, best REAL NOT NULL,  -- its own, and its best finding's
    visible REAL NOT NULL, hidden_by TEXT, novelty REAL NOT NULL,
    shares TEXT NOT NULL, descriptor BLOB NOT NULL,
    UNIQUE (frame, tile)
);
CREATE TABLE maps (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    valid BLOB, hidden BLOB,  -- NULL for all of it, and for none of it
    classes BLOB NOT NULL, thumbnail BLOB NOT NULL
);
CREATE TABLE pictures (
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE, box TEXT NOT NULL,
    jpeg BLOB NOT NULL, PRIMARY KEY (frame, box)
);

CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    view INTEGER REFERENCES views ON DELETE CASCADE,  -- NULL unless its origin is 'found'
    sighting INTEGER, thing INTEGER,
    origin TEXT NOT NULL DEFAULT 'found',  -- or 'marked' by a person, or from an 'earlier' survey
    kind TEXT NOT NULL, score REAL NOT NULL, x REAL NOT NULL, y REAL NOT NULL,
    outline BLOB NOT NULL, line BLOB, descriptor BLOB NOT NULL
);
CREATE INDEX findings_by_frame ON findings (frame);
CREATE INDEX findings_by_view ON findings (view);
CREATE INDEX findings_by_sighting ON findings (sighting);

CREATE TABLE sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    spot TEXT NOT NULL,  -- follows its frame's name in its key
    queued INTEGER NOT NULL,
    held INTEGER NOT NULL DEFAULT 0,  -- a person has judged or shaped it, so it is never rebuilt
    moved INTEGER NOT NULL DEFAULT 0,  -- a person has placed its point
    kind TEXT NOT NULL, score REAL NOT NULL,
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    x REAL NOT NULL, y REAL NOT NULL, box TEXT NOT NULL,
    descriptor BLOB NOT NULL, whole INTEGER NOT NULL
);
CREATE INDEX sightings_by_frame ON sightings (frame);

-- A verdict is on a sighting or on a whole frame. Neither can be deleted from under it.
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    sighting INTEGER UNIQUE REFERENCES sightings, frame INTEGER UNIQUE REFERENCES frames,
    confirmed INTEGER NOT NULL,
    note TEXT NOT NULL, kind TEXT NOT NULL, reviewer TEXT NOT NULL, time TEXT NOT NULL
);

-- From a comparison with an earlier run: what became of each finding, and its ground as it was.
CREATE TABLE pasts (
    finding INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
    change TEXT NOT NULL, area REAL NOT NULL, added BLOB
);
CREATE TABLE befores (view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE, jpeg BLOB NOT NULL);

-- What a person has judged outlives its results, to be recognised among the next ones.
CREATE TRIGGER keep_held BEFORE DELETE ON views BEGIN
    UPDATE findings SET view = NULL, origin = 'earlier', descriptor = x''
    WHERE view = old.id AND (SELECT held FROM sightings WHERE id = sighting);
END;

-- The user's outlines, in longitude and latitude: an 'area', or a 'known' road or settlement.
CREATE TABLE outlines (role TEXT NOT NULL, name TEXT NOT NULL, shape BLOB NOT NULL);
CREATE TABLE lawful (finding INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE);

-- The union of all the footprints, in metres from its origin. It is kept until they change.
CREATE TABLE coverage (origin TEXT, examined BLOB, hidden BLOB, views BLOB);
CREATE TRIGGER frame_added AFTER INSERT ON frames BEGIN DELETE FROM coverage; END;
CREATE TRIGGER frame_changed AFTER UPDATE ON frames BEGIN DELETE FROM coverage; END;
CREATE TRIGGER frame_dropped AFTER DELETE ON frames BEGIN DELETE FROM coverage; END;
CREATE TRIGGER view_added AFTER INSERT ON views BEGIN DELETE FROM coverage; END;
CREATE TRIGGER view_dropped AFTER DELETE ON views BEGIN DELETE FROM coverage; END;

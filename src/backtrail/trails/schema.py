"""The tables of trails: the user's edits in the settings, and a derived store of steps."""

from backtrail.store.derived import DerivedSchema
from backtrail.store.migrations import Schema

_FORMAT_1 = """
-- Pruned terms are kept as keyed digests, so that none outlives the pages that it came from.
CREATE TABLE IF NOT EXISTS pruned_interests (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS interests_off (id INTEGER PRIMARY KEY CHECK (id = 1));
"""

SCHEMA = Schema("interests", [_FORMAT_1])


_STEPS = """
-- A step whose source is gone stays until its anchor text has left the search index.
CREATE TABLE steps (
    visit TEXT PRIMARY KEY,
    source TEXT,
    forwarder TEXT,
    host TEXT NOT NULL, source_host TEXT,
    time INTEGER NOT NULL,
    anchor TEXT NOT NULL, context TEXT NOT NULL, new_tab INTEGER NOT NULL, seconds REAL,
    evidence BLOB NOT NULL
);
CREATE INDEX steps_by_source ON steps (source);
CREATE INDEX steps_by_forwarder ON steps (forwarder);
CREATE INDEX steps_by_time ON steps (time);
CREATE TABLE keywords (
    visit TEXT REFERENCES steps ON DELETE CASCADE, term TEXT,
    word TEXT NOT NULL, weight REAL NOT NULL,
    PRIMARY KEY (visit, term)
) WITHOUT ROWID;
CREATE INDEX keywords_by_term ON keywords (term);
CREATE TABLE phrases (
    visit TEXT REFERENCES steps ON DELETE CASCADE, terms TEXT,
    text TEXT NOT NULL, weight REAL NOT NULL,
    PRIMARY KEY (visit, terms)
) WITHOUT ROWID;
CREATE VIEW followed AS
    SELECT visit, source, time, host, source_host FROM steps
    WHERE source IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM steps AS later WHERE later.forwarder = steps.visit
    );
CREATE TABLE templates (
    id INTEGER PRIMARY KEY AUTOINCREMENT, pages INTEGER NOT NULL, centroid BLOB NOT NULL
);
CREATE TABLE template_prints (
    print INTEGER, template INTEGER REFERENCES templates ON DELETE CASCADE,
    PRIMARY KEY (print, template)
) WITHOUT ROWID;
CREATE INDEX prints_by_template ON template_prints (template);
CREATE TABLE template_members (
    visit TEXT NOT NULL UNIQUE,
    template INTEGER NOT NULL REFERENCES templates ON DELETE CASCADE,
    shape BLOB NOT NULL
);
CREATE INDEX members_by_template ON template_members (template);
-- Each step keeps its part of the totals, so that they fall again when it is forgotten.
CREATE TABLE relations (
    relation INTEGER PRIMARY KEY, alike INTEGER NOT NULL, compared INTEGER NOT NULL
);
CREATE TABLE comparisons (
    visit TEXT REFERENCES steps ON DELETE CASCADE, block INTEGER,
    relation INTEGER NOT NULL, alike INTEGER NOT NULL, compared INTEGER NOT NULL,
    PRIMARY KEY (visit, block)
) WITHOUT ROWID;
CREATE TRIGGER count_comparison AFTER INSERT ON comparisons BEGIN
    INSERT INTO relations VALUES (new.relation, new.alike, new.compared)
    ON CONFLICT DO UPDATE SET alike = alike + new.alike, compared = compared + new.compared;
END;
CREATE TRIGGER uncount_comparison AFTER DELETE ON comparisons BEGIN
    UPDATE relations SET alike = alike - old.alike, compared = compared - old.compared
    WHERE relation = old.relation;
    DELETE FROM relations WHERE relation = old.relation AND compared = 0;
END;
"""

_WATCHED = {
    "steps": ("visit", "host", "source_host", "anchor", "context", "evidence"),
    "keywords": ("visit", "term", "word"),
    "phrases": ("visit", "terms", "text"),
}
STEPS = DerivedSchema(2, _STEPS, _WATCHED)

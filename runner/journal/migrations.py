"""The journal's tables. Its format version is the number of migrations that have been applied.

Append only: journals on users' disks have been through every entry here as it stands.
"""

Migrations = tuple[tuple[str, ...], ...]

SQLITE: Migrations = (
    (
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            status TEXT NOT NULL,
            updated REAL NOT NULL,
            result TEXT NOT NULL
        )""",
        """CREATE TABLE events (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (run, seq)
        )""",
        "CREATE TABLE blobs (key INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE)",
        """CREATE TABLE chunks (
            blob INTEGER NOT NULL REFERENCES blobs ON DELETE CASCADE,
            number INTEGER NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (blob, number)
        )""",
        """CREATE TABLE blob_uses (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            blob INTEGER NOT NULL,
            PRIMARY KEY (run, blob)
        ) WITHOUT ROWID""",
        """CREATE TABLE mail (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            event TEXT NOT NULL
        )""",
    ),
)

POSTGRES: Migrations = (
    (
        "CREATE TABLE format AS SELECT 0 AS version",
        """CREATE TABLE runs (
            key BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            status TEXT NOT NULL,
            updated DOUBLE PRECISION NOT NULL,
            result TEXT NOT NULL
        )""",
        "CREATE INDEX ON runs (status)",
        """CREATE TABLE events (
            run BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (run, seq)
        )""",
        """CREATE TABLE blobs (
            key BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            digest TEXT NOT NULL
        )""",
        # Not unique, so that two runs can store the same bytes at once and neither waits.
        "CREATE INDEX ON blobs (digest)",
        """CREATE TABLE chunks (
            blob BIGINT NOT NULL REFERENCES blobs ON DELETE CASCADE,
            number INTEGER NOT NULL,
            data BYTEA NOT NULL,
            PRIMARY KEY (blob, number)
        )""",
        "ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL",  # It is compressed already.
        """CREATE TABLE blob_uses (
            run BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
            blob BIGINT NOT NULL,
            PRIMARY KEY (run, blob)
        )""",
        """CREATE TABLE mail (
            key BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            run BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
            event TEXT NOT NULL
        )""",
        "CREATE INDEX ON mail (run)",
    ),
)

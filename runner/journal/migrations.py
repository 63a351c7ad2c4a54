"""The journal's tables. Its format version is the number of migrations that have been applied.

Append only: journals on users' disks have been through every entry here as it stands.
"""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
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

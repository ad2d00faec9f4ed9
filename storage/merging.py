"""Makes two tests one. Each statement takes the id that goes, and then the id that stays."""

STATEMENTS = [
    *(
        sql
        for table in ("failures", "verdicts", "marks")
        for sql in (
            f"UPDATE OR IGNORE {table} SET test_id = ?2 WHERE test_id = ?1",
            f"DELETE FROM {table} WHERE test_id = ?1 AND ?2",
        )
    ),
    # Passes are in shared sets, which are not rewritten. Whoever reads them looks for the former id too.
    "UPDATE former_ids SET test_id = ?2 WHERE test_id = ?1",
    "INSERT INTO former_ids VALUES (?1, ?2)",
    "DELETE FROM tests WHERE id = ?1 AND ?2",
    "UPDATE OR IGNORE topics SET topic = 'broken ' || ?2 WHERE topic = 'broken ' || ?1",
    """UPDATE OR IGNORE digest_items SET item = rtrim(item, '0123456789') || ?2
       WHERE item IN ('flaky/' || ?1, 'broken/' || ?1, 'woken/' || ?1)""",
]

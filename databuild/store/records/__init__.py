"""The stored forms that `Dataset` reads: versions, ledger lines, and the hashes that stand for rows."""

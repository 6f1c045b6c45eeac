"""The audit format: records, the Merkle tree, signed heads and their verification."""

"""The LiveTraffic table. Each `Ledger` is one kind of record for one link or one evaluation."""

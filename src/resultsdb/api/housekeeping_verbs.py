from resultsdb.api.connected import Connected


class HousekeepingVerbs(Connected):
    pass

from resultsdb.api.connected import Connected


class StatsVerbs(Connected):
    pass

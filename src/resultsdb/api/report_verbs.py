from resultsdb.api.connected import Connected


class ReportVerbs(Connected):
    pass

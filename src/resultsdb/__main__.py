from resultsdb.cli.main import run

run()

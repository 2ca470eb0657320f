"""Running inside a process: Ctrl-C and forks, a second thread, and progress."""

"""Every page, REST call and command, timed: `python -m benchmarks.everything FOLDER`."""

show-failed-logs: true

"""Long work in a child process: the job runner, the messages, and the service behind them."""

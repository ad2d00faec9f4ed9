"""The running bot: one process with the web server, the scheduler and the outbox workers."""

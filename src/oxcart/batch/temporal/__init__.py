"""A batch on many machines. Temporal does the queueing, the retries and the finding of dead workers."""

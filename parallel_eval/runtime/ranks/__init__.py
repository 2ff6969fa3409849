"""Communication between the processes of a job."""

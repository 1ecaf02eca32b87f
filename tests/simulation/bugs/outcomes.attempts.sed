# An attempt that is lost with its worker is not counted.
/task->attempts += /d

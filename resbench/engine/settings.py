from resbench.engine.options import RunOptions

Settings = RunOptions  # moving

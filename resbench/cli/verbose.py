from resbench.cli.options import verbose_option as verbose_option  # moving

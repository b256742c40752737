from resbench.engine.execution import Execution
from resbench.engine.execution import is_worth_keeping as is_worth_keeping


class Sitting(Execution):  # moving
    carry_out = Execution.run

from resbench.analysis.affected import all_labels, labels_affected_by  # moving

labels_fed_by = labels_affected_by  # moving
__all__ = ["all_labels", "labels_fed_by"]  # moving

"""Fitted LightGBM, XGBoost and scikit-learn ensembles, exported to `Trees`."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sluicegate.models.trees import Trees

# A node is a leaf's value, or a split's feature, threshold, left and right node.
Node = float | tuple[int, float, Any, Any]


def _flatten(roots: Iterable[Any], read: Callable[[Any], Node]) -> Trees:
    pending = [(root, 0) for root in roots]
    count = len(pending)
    table = []
    for index, (node, depth) in enumerate(pending):  # each split appends its children
        match read(node):
            case (feature, threshold, left, right):
                table.append((feature, threshold, len(pending), len(pending) + 1, 0.0))
                pending += [(left, depth + 1), (right, depth + 1)]
            case value:
                table.append((0, 0.0, index, index, value))
    columns = np.array(table)
    return Trees(
        roots=np.arange(count),
        feature=columns[:, 0].astype(np.intp),
        threshold=columns[:, 1].copy(),
        children=columns[:, 2:4].astype(np.intp).ravel(),
        value=columns[:, 4].copy(),
        depth=np.array(pending[-1][1]),
    )


def from_lightgbm(model: Any) -> Trees:
    def read(node: dict[str, Any]) -> Node:
        if "leaf_value" in node:
            return float(node["leaf_value"])
        return node["split_feature"], node["threshold"], node["left_child"], node["right_child"]

    return _flatten((tree["tree_structure"] for tree in model.booster_.dump_model()["tree_info"]), read)


def from_xgboost(model: Any) -> Trees:
    learner = json.loads(model.get_booster().save_raw("json"))["learner"]
    prior = float(learner["learner_model_param"]["base_score"].strip("[]"))
    prior_leaf = {"left_children": [-1], "split_conditions": [np.log(prior / (1 - prior))]}

    def read(node: tuple[dict[str, Any], int]) -> Node:
        tree, at = node
        condition = np.float32(tree["split_conditions"][at])
        if tree["left_children"][at] < 0:
            return float(condition)
        # XGBoost sends a value equal to its threshold right, where the others send it left.
        threshold = float(np.nextafter(condition, np.float32("-inf")))
        left, right = tree["left_children"][at], tree["right_children"][at]
        return tree["split_indices"][at], threshold, (tree, left), (tree, right)

    trees = [prior_leaf, *learner["gradient_booster"]["model"]["trees"]]
    return _flatten(((tree, 0) for tree in trees), read)


def from_forest(model: Any) -> Trees:
    def read(node: tuple[Any, int]) -> Node:
        tree, at = node
        left, right = tree.children_left[at], tree.children_right[at]
        if left < 0:
            return float(tree.value[at, 0, 1] / len(model.estimators_))
        return tree.feature[at], tree.threshold[at], (tree, left), (tree, right)

    return _flatten(((estimator.tree_, 0) for estimator in model.estimators_), read)

"""Which features a random forest leans on, when it is told each frame's device."""

from sklearn.ensemble import RandomForestClassifier

from sniffd.research.evaluation.study.features import SETUPS, SceneFeatures, discarded_columns, standardised
from sniffd.research.evaluation.study.scenes import Scene

# For each setup, each feature's share of the mean decrease in impurity, in percent.
Importances = dict[str, dict[str, float]]


def feature_importances(scene: Scene) -> Importances:
    features, discarded = SceneFeatures(scene), discarded_columns(scene.probes)
    importances = {}
    for setup in (setup for setup in SETUPS if setup.ifat):
        columns = {**features.columns(setup), **discarded}
        forest = RandomForestClassifier(random_state=0).fit(standardised(columns), scene.truth)
        importances[setup.name] = dict(zip(columns, 100 * forest.feature_importances_, strict=True))
    return importances

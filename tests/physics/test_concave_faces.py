import pytest

from tests.examples import scene

# An L, as one face. A fan from its first corner would cover the notch at x > 1, y > 1.
FLOOR = """def Mesh "Floor" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {
    point3f[] points = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]
    int[] faceVertexCounts = [6]
    int[] faceVertexIndices = [0, 1, 2, 3, 4, 5]
}
"""
BALL = """def Sphere "Ball" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI"]) {{
    double radius = 0.1
    double3 xformOp:translate = ({0}, {0}, 0.1)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}
"""


@pytest.mark.parametrize(("place_m", "status"), [(0.5, "PASS"), (1.3, "FAIL")])
def test_a_ball_falls_through_the_notch_of_a_concave_face(run_check, place_m, status):
    record = run_check(
        scene(FLOOR + BALL.format(place_m)),
        "physics.simulation/displacement",
        body="/World/Ball",
        max_m=0.02,
        duration_s=0.5,
    )
    assert record.status == status, record.reason

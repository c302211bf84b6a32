"""A simulation as lines for a terminal."""

from cutis.simulation.course import Course
from cutis.simulation.forecast import COVERAGE


def course_summary(course: Course) -> str:
    """The ratios asked for and reached, for a terminal."""
    lines = []
    for step in course.steps:
        if step.day is not None:
            lines.append(f"{step.title}, arm {course.arm}")
        for name, change in step.simulation.changes.items():
            reached = "not measurable" if change.reached is None else f"{change.reached:.2f}"
            lines.append(f"  {name}: asked {change.asked:.2f}, reached {reached} ({change.title})")
            if each := step.predictions.get(name):
                scores = "; ".join(
                    f"{method} R² {'none' if score['r2'] is None else format(score['r2'], '.2f')}, "
                    f"MAE {score['mae']:.3g}"
                    for method, score in each.scores.items()
                )
                lines.append(
                    f"    forecast by the {each.method}: {each.ratio:.2f}, and {each.low:.2f} to "
                    f"{each.high:.2f} for {COVERAGE:.0%} of people ({scores})"
                )
    return "\n".join(lines)

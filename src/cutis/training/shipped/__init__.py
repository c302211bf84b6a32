"""The seeded recipe behind the shipped detectors: `python -m cutis.training.shipped`."""

from cutis.training.shipped import lesions, pores, wrinkles

TASKS = {task.name: task for task in (lesions.TASK, wrinkles.TASK, pores.TASK)}

"""What a study's folder holds. The server chooses every name in it."""

PHOTOS = "photos"  # Each photo is stored under a number. The cache of measured photos lies beside them.

# Each run has a folder of its own inside the study's, so one that fails cannot harm a finished report.
MANIFEST = "manifest"
PROTOCOL = "protocol"  # The uploaded one, if there is one.
CHECKED = "checked.yaml"  # The protocol that a check of the design wrote.
JOB = "job.json"
RESULTS = "results"
NOISE = "reliability.csv"
ARCHIVE = "study.zip"
PLAN_FILES = (MANIFEST, PROTOCOL, CHECKED)
OUTPUTS = ("report.html", "results.xlsx", "effects.csv", NOISE, "protocol.yaml", ARCHIVE)

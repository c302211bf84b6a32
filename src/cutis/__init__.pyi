"""The public API. Each comment starts a section of docs/reference.md."""

# isort: skip_file

# Analysis
from .analysis.pipeline import analyze as analyze
from .report.folder import analyze_photos as analyze_photos, save_analysis as save_analysis
from .visits.merged import (
    analyze_visit as analyze_visit,
    MergedAnalysis as MergedAnalysis,
    MergedView as MergedView,
)
from .analysis.options import Options as Options
from .analysis.result import Analysis as Analysis, Lesion as Lesion
from .measures.withholding import Withheld as Withheld
from .scores.score import Score as Score
from .report.maps import mask_pngs as mask_pngs
from .youthfulness.score import Youthfulness as Youthfulness
from .measures.catalogue import CATALOGUE as CATALOGUE
from .measures.measure import Measure as Measure
from .photo.load import load_photo as load_photo
from .photo.photo import Photo as Photo

# Camera advice
from .analysis.advice import advise as advise, Advice as Advice

# Comparing two photos
from .study.pair import (
    measure_shot as measure_shot,
    compare_shots as compare_shots,
    PairComparison as PairComparison,
)
from .visits.lesions import LesionChange as LesionChange
from .report.pair import save_comparison as save_comparison
from .study.noise import read_noise as read_noise

# Studies
from .study.study import Study as Study, fit_model as fit_model
from .study.protocol import Endpoint as Endpoint, Protocol as Protocol, Visit as Visit
from .study.protocol_file import read_protocol as read_protocol
from .study.result import StudyResult as StudyResult, read_study as read_study
from .study.stats.mixed import Terms as Terms
from .study.stats.power import plan_study as plan_study, SampleSize as SampleSize
from .report.study.page import write_report as write_report

# Cohorts
from .cohort.sources import read_people as read_people
from .cohort.people import People as People
from .cohort.fit import fit_cohort as fit_cohort, CohortFit as CohortFit, score_people as score_people
from .cohort.terms import CohortMethod as CohortMethod
from .report.cohort import save_cohort as save_cohort

# Simulation
from .simulation.loop import simulate as simulate, realise as realise
from .simulation.result import Simulation as Simulation
from .simulation.prepare import prepare as prepare, Prepared as Prepared
from .simulation.fit import fit_forecast as fit_forecast
from .simulation.forecast import Forecast as Forecast, read_forecast as read_forecast
from .simulation.course import simulate_course as simulate_course, Course as Course
from .report.simulation.folder import save_course as save_course

# Cleft appraisal
from .cleft.appraisal import appraise_cleft as appraise_cleft, Appraisal as Appraisal
from .cleft.options import CleftOptions as CleftOptions, Scoring as Scoring
from .cleft.change import compare_appraisals as compare_appraisals, CleftChange as CleftChange
from .report.cleft.folder import appraise_photos as appraise_photos, save_appraisal as save_appraisal

# Training
from .training.labels.dataset import (
    open_dataset as open_dataset,
    DataOptions as DataOptions,
    Dataset as Dataset,
    Sample as Sample,
)
from .training.fitting.train import train as train, Training as Training, Trained as Trained
from .training.evaluation.detectors import evaluate as evaluate, Evaluation as Evaluation
from .training.photos import Run as Run
from .training.fitting.presets import Preset as Preset, choose_preset as choose_preset

# Errors and version
from .errors import CutisError as CutisError, UsageError as UsageError, PhotoError as PhotoError
from .version import __version__ as __version__

"""`diff` for stochastic systems."""

from tracegap import adapters as adapters
from tracegap import results as results
from tracegap import testing as testing
from tracegap._core import Log as Log
from tracegap._core import Model as Model
from tracegap._core import Policy as Policy
from tracegap.commands import as_log as as_log
from tracegap.commands import batch as batch
from tracegap.commands import compare as compare
from tracegap.commands import convert as convert
from tracegap.commands import diff as diff
from tracegap.commands import double_dual as double_dual
from tracegap.commands import dual as dual
from tracegap.commands import equiv as equiv
from tracegap.commands import evaluate as evaluate
from tracegap.commands import evaluate_exactly as evaluate_exactly
from tracegap.commands import exact as exact
from tracegap.commands import experiments as experiments
from tracegap.commands import homing as homing
from tracegap.commands import info as info
from tracegap.commands import matrix as matrix
from tracegap.commands import minimize as minimize
from tracegap.commands import parse_model as parse_model
from tracegap.commands import perturb as perturb
from tracegap.commands import predict as predict
from tracegap.commands import psr as psr
from tracegap.commands import rank as rank
from tracegap.commands import read_log as read_log
from tracegap.commands import read_model as read_model
from tracegap.commands import refine as refine
from tracegap.commands import replay as replay
from tracegap.commands import selftest as selftest
from tracegap.commands import separate as separate
from tracegap.commands import sweep as sweep
from tracegap.errors import Error as Error
from tracegap.errors import InputError as InputError
from tracegap.errors import SimulatorError as SimulatorError
from tracegap.models import model_from_arrays as model_from_arrays
from tracegap.models import model_from_gymnasium as model_from_gymnasium
from tracegap.models import model_from_hmm as model_from_hmm
from tracegap.models import model_from_storm as model_from_storm
from tracegap.sampler import Sampler as Sampler
from tracegap.scorers import LanguageModel as LanguageModel
from tracegap.scorers import Scorer as Scorer
from tracegap.server import Server as Server

# Type checkers go by the imports above, and would misread a computed `__all__`.
vars()["__all__"] = [name for name in dir() if not name.startswith("_")]

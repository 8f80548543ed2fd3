"""Stable-Baselines3's and ALE's vector environments, tensors on a device, and actions' types."""

import sys
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from environments import (
    REALS,
    Masked,
    Walker,
    assert_equal,
    counter,
    field_that_differs,
    vector,
    verdict_after,
)
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import OrderEnforcing, TimeLimit

import tracegap

PUSHES = Box(-1, 1, (2,))


class Tensor:
    """Stands in for one of PyTorch's. Off the CPU, it refuses NumPy as those do."""

    def __init__(self, values, device):
        self._values, self.device = np.array(values), device

    def detach(self):
        return self

    def cpu(self):
        return Tensor(self._values, "cpu")

    def numpy(self):
        if self.device != "cpu":
            raise TypeError(f"can't convert {self.device} device type tensor to numpy.")
        return self._values

    def __array__(self, dtype=None, copy=None):
        return self.numpy()


@pytest.fixture
def _torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(as_tensor=Tensor))


def pushed(gain=1):
    return Walker(gain, lambda x: {"policy": x}, Dict(policy=REALS), PUSHES, np.sum)


class Lab(gym.Env):
    """As Isaac Lab's: a batch that resets in the last step, and keeps one info for all steps."""

    num_envs = 8

    def __init__(self, gain=1, device="cuda:1", gives_final=True):
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.lanes = vector(lambda: TimeLimit(pushed(gain), 5), AutoresetMode.SAME_STEP)
        self.device, self.gives_final, self.extras = device, gives_final, {}
        for kind in ("action", "observation", "single_action", "single_observation"):
            setattr(self, f"{kind}_space", getattr(self.lanes, f"{kind}_space"))

    def reset(self, *, seed=None, options=None):
        seen = self.lanes.reset(seed=seed)[0]["policy"]
        return {"policy": Tensor(seen, self.device)}, self.extras

    def step(self, action):
        assert (action.device, action.cpu().numpy().dtype) == (self.device, np.float32)
        seen, *rest, info = self.lanes.step(action.cpu().numpy())
        if "final_obs" in info and self.gives_final:
            last = [each["policy"] for each in info["final_obs"]]
            self.extras["final_obs"] = {"policy": Tensor(last, self.device)}
        rest = [Tensor(each, self.device) for each in rest]
        return {"policy": Tensor(seen["policy"], self.device)}, *rest, self.extras


@pytest.mark.usefixtures("_torch")
@pytest.mark.parametrize("device", ["cuda:1", "cpu"])
def test_a_batch_on_a_device(device):
    original = TimeLimit(pushed(), 5)
    assert_equal(original, OrderEnforcing(Lab(1, device)))
    assert field_that_differs(original, Lab(1.5, device)) == "observation['policy'][2]"


@pytest.mark.usefixtures("_torch")
def test_lost_last_observations_are_explained():
    def notes(**options):
        return " ".join(tracegap.compare(Lab(**options), Lab(), steps=500).notes)

    assert "compute_final_obs" in notes(gives_final=False)
    assert "compute_final_obs" not in notes()


class OnDevice(gym.Wrapper):
    def reset(self, **settings):
        seen, info = self.env.reset(**settings)
        return Tensor(seen, "cuda:0"), {"action_mask": Tensor(info["action_mask"], "cuda:0")}

    def step(self, action):
        assert action.device == "cuda:0"
        *shown, info = self.env.step(int(action.cpu().numpy()))
        shown = [Tensor(each, "cuda:0") for each in shown]
        return *shown, {"action_mask": Tensor(info["action_mask"], "cuda:0")}


@pytest.mark.usefixtures("_torch")
@pytest.mark.parametrize("moments", [1, 2])
def test_one_environment_on_a_device(moments):
    assert_equal(Masked(1), OnDevice(Masked(1)), moments=moments, horizon=2)
    assert verdict_after(20_000, Masked(1), OnDevice(Masked(2)), moments=moments) == "different"


def test_one_that_only_shows_tensors_gets_plain_actions():
    shows = Walker(pack=lambda place: Tensor(place, "cpu"))
    assert_equal(Walker(), shows)
    assert set(map(type, shows.taken)) == {int}


@pytest.mark.full
def test_pytorchs_own_tensors():
    torch = pytest.importorskip("torch")

    class InTorch(gym.vector.VectorWrapper):
        def reset(self, **settings):
            return torch.tensor(self.env.reset(**settings)[0], requires_grad=True), {}

        def step(self, actions):
            seen, *rest, _ = self.env.step(actions.to("cpu").numpy())
            return torch.tensor(seen, requires_grad=True), *map(torch.tensor, rest), {}

    assert_equal(Walker(), InTorch(vector(Walker, AutoresetMode.NEXT_STEP)))
    heavy = InTorch(vector(lambda: Walker(1.5), AutoresetMode.NEXT_STEP))
    assert field_that_differs(Walker(), heavy) == "observation[2]"


@pytest.mark.parametrize("is_batched", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("beside", [Discrete(2), PUSHES])
def test_actions_have_their_spaces_type(is_batched, dtype, beside):
    types = set()

    def push(action):
        types.add(np.asarray(action[0]).dtype)
        return float(action[0])

    def make():
        return Walker(actions=Tuple([Discrete(3, dtype=dtype), beside]), push=push)

    env = vector(make, AutoresetMode.NEXT_STEP) if is_batched else make()
    tracegap.compare(env, env, steps=300)
    assert types == {np.dtype(dtype)}


@pytest.mark.full
def test_ale_in_same_step_mode():
    ale = pytest.importorskip("ale_py")

    def game(mode):
        small = {"img_height": 8, "img_width": 8, "stack_num": 1, "num_threads": 1}
        limit = {"max_num_frames_per_episode": 120, "episodic_life": True}
        return ale.AtariVectorEnv("breakout", 4, autoreset_mode=mode, **small, **limit)

    assert_equal(game("NextStep"), game("SameStep"))


@pytest.mark.full
def test_stable_baselines():
    library = pytest.importorskip("stable_baselines3.common.vec_env")

    def lanes(make):
        return library.VecMonitor(library.DummyVecEnv([make] * 8))

    class Asked(Masked):
        def action_masks(self):
            return super().info()["action_mask"]

        def step(self, action):
            return *super().step(action)[:4], {}

    assert_equal(pushed(), lanes(pushed))
    assert field_that_differs(pushed(), lanes(lambda: pushed(1.5))) == "observation['policy'][2]"
    assert_equal(TimeLimit(counter(), 4), lanes(lambda: TimeLimit(counter(), 4)))
    for masked in (Masked, Asked):
        assert_equal(Masked(0), lanes(lambda kind=masked: kind(0)))
        assert verdict_after(20_000, Masked(1), lanes(lambda kind=masked: kind(2))) == "different"

"""The two problems of Khare, Yao and Sendhoff (2004): Statlog Heart and Mackey-Glass."""

from ._heart import fetch_heart
from ._mackey_glass import iterated_forecast, mackey_glass_series, make_mackey_glass

__all__ = ["fetch_heart", "iterated_forecast", "mackey_glass_series", "make_mackey_glass"]

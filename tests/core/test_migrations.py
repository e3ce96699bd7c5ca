"""What tests/promises does not hold of the earlier releases."""

from gemnet.core.cache import is_cached
from gemnet.core.migrations import with_each_setting_once


def test_a_cache_folder_with_no_list_of_sizes_is_discarded(write):
    folder = write("text-1/words.npy", "").parent
    assert not is_cached(folder)
    assert not folder.exists()


def test_trained_weights_with_no_list_of_sizes_are_kept(write):
    assert is_cached(write("model/weights.safetensors", "").parent)


def test_a_stored_command_keeps_the_last_value_of_each_setting():
    words = with_each_setting_once(["--set", "a.b=1", "--set", "a.c=2", "--set=a.b=3"])
    assert words == ["--set", "a.c=2", "--set", "a.b=3"]

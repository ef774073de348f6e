import os
import subprocess
import sys


def python(code, stdin=b"", **environment):
    command = [sys.executable, "-c", f"from backtrail.streams import *; import os, sys; {code}"]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=os.environ | environment, check=True
    )
    return done.stdout.decode().strip()


def test_a_japanese_title_is_written_where_the_code_page_has_no_room_for_it():
    assert python("use_utf8_output(); print('\\u6771\\u4eac')", PYTHONIOENCODING="cp1252") == "東京"


def test_moved_input_arrives_whole_and_descriptor_0_is_idle():
    code = "move_stdin(); print(os.read(0, 9), sys.stdin.buffer.read())"
    assert python(code, stdin=b"a\r\n\x1a") == r"b'' b'a\r\n\x1a'"

"""A configuration file that is nested too deeply for the parser's stack."""

from configured import ConfiguredTest

DOTS = ".a" * 200_000


class DeepConfig(ConfiguredTest):
    def test_a_reload_refuses_any_deep_nesting(self):
        daemon = self.configured("demo = true\n")
        for line in (f"[a{DOTS}]", f"[[a{DOTS}]]", f"a{DOTS} = 1", f"a = {{ b{DOTS} = 1 }}",
                     "[a" + ' . "="' * 100_000 + "]", "a = " + "[" * 200_000,
                     "a = " + "{a = " * 100_000, f'a = {{ b = """\\""""", c{DOTS} = 1 }}',
                     f"a = {{ b = '\\', c = '#', d{DOTS} = 1 }}"):
            with self.subTest(line[:30]):
                outcome = self.reload(daemon, f"demo = true # Don't\n{line}\n")
                self.assertIn("mjpegd.toml:2: this is nested over 16 deep", outcome)
        self.assertTrue(daemon.status("demo"))

    def test_dots_and_brackets_in_text_and_comments_do_not_count(self):
        daemon = self.configured("")
        many = ".[" * 40
        text = (f'# {many}\n[streams."{"a." * 20}a"]\ncaption = "\\"{many}"\n'
                f"[streams.b]\ncaption = '''it's {many}'''\n")
        self.assertIn("reloaded", self.reload(daemon, text))

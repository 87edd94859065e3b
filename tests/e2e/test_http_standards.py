"""Requests as RFC 9110, 9112 and 6455 have them."""

import email.utils
import io
import time

from harness import Test, exchange, pictures, read_head, websocket_request, y4m

VIDEO = y4m(pictures(1))


class Standards(Test):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve()
        self.daemon.fetch("/streams/cam", "POST", VIDEO)

    def head(self, request, body=b""):
        return read_head(io.BytesIO(exchange(self.daemon.http, request.encode() + body)))

    def test_forms_of_request_that_clients_really_send(self):
        for request, kind in [
            ("GET http://cam:80/snapshot HTTP/1.1\r\nHost: other.example\r\n\r\n", "image/jpeg"),
            ("GET HTTP://[::1]?action=snapshot HTTP/1.0\r\n\r\n", "image/jpeg"),
            ("\r\n\nGET /snapshot HTTP/1.1\r\n\r\n", "image/jpeg"),
            ("GET /snapshot HTTP/1.1\nHost: a\r\nAccept: */*\n\n", "image/jpeg"),
            ("GET /?action=snapshot?123 HTTP/1.1\r\n\r\n", "image/jpeg"),
            ("HEAD /?action=stream?123 HTTP/1.1\r\n\r\n", "multipart/x-mixed-replace"),
            ("GET /snapshot?a[]=%&b=|{é} HTTP/1.1\r\nUpgrade: h2c\r\nConnection: Upgrade\r\n\r\n",
             "image/jpeg"),
        ]:
            with self.subTest(request):
                status, headers = self.head(request)
                self.assertEqual((status, headers.get_content_type()), (200, kind))
        self.assertEqual(self.head("OPTIONS * HTTP/1.1\r\n\r\n")[0], 204)

    def test_the_host_of_an_absolute_target_is_the_one_that_counts(self):
        request = ("POST http://{}/encode HTTP/1.0\r\nHost: localhost\r\n"
                   "Origin: http://localhost\r\n\r\n")
        self.assertEqual(self.head(request.format("localhost"), VIDEO)[0], 200)
        self.assertEqual(self.head(request.format("cam.example"), VIDEO)[0], 403)

    def test_a_coded_body_is_never_read_as_pixels(self):
        chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(VIDEO), VIDEO)
        for headers, status in [("Transfer-Encoding: gzip, chunked", 501),
                                ("Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked", 501),
                                ("Transfer-Encoding: gzip", 400),
                                ("Transfer-Encoding: chunked, gzip", 400),
                                ("Transfer-Encoding: chunked\r\nContent-Encoding: gzip", 415),
                                ("Transfer-Encoding: Chunked\r\nContent-Encoding: identity", 200)]:
            with self.subTest(headers):
                opening = f"POST /encode HTTP/1.1\r\n{headers}\r\n\r\n"
                self.assertEqual(self.head(opening, chunks)[0],
                                 status)

    def test_only_http_1_1_gets_100_continue(self):
        for version, status in (("1.0", 200), ("1.1", 100)):
            self.assertEqual(self.head(f"POST /encode HTTP/{version}\r\nExpect: 100-continue\r\n"
                                       f"Content-Length: {len(VIDEO)}\r\n\r\n", VIDEO)[0], status)

    def test_only_a_whole_handshake_gets_a_websocket(self):
        request = websocket_request("/streams/cam/ws")
        for old, new, status in [("websocket", "foo", 426), ("HTTP/1.1", "HTTP/1.0", 426),
                                 ("dGhl", "", 426), (": 13", ": 8", 426),
                                 ("Connection: Upgrade", "Connection: keep-alive", 426),
                                 ("Upgrade\r\n", "keep-alive, upgrade\r\n", 101),
                                 ("websocket", "foo, WebSocket", 101)]:
            with self.subTest(new):
                self.assertEqual(self.head(request.replace(old, new))[0], status)

    def test_every_answer_has_the_date(self):
        for request in ("GET /healthz HTTP/1.0\r\n\r\n", "HEAD /stream HTTP/1.0\r\n\r\n",
                        "nonsense\r\n\r\n", websocket_request("/streams/cam/ws")):
            date = self.head(request)[1]["Date"]
            self.assertRegex(date, r"^\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT$")
            self.assertAlmostEqual(email.utils.parsedate_to_datetime(date).timestamp(), time.time(),
                                   delta=600)

"""A camera on loopback: loops a PNG file as live H.264 over RTSP, and prints its port.

Usage, with the system's Python: rtsp_server.py IMAGE PORT
"""

import sys

if __name__ == "__main__":
    import gi

    gi.require_version("Gst", "1.0")
    gi.require_version("GstRtspServer", "1.0")
    from gi.repository import GLib, Gst, GstRtspServer

    Gst.init(None)
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(
        f"( filesrc location={sys.argv[1]} ! pngdec ! videoconvert ! imagefreeze is-live=true"
        " ! video/x-raw,format=I420,framerate=10/1 ! openh264enc gop-size=5 bitrate=2000000"
        " ! rtph264pay name=pay0 pt=96 config-interval=-1 )"
    )
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[2])
    server.get_mount_points().add_factory("/live", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()

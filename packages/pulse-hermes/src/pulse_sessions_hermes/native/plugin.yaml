name: pulse
version: 0.1.0
description: Scores a session with quoted evidence (/pulse), and warns while it is going wrong

"""The commented bench file that `thzcam init` writes."""

from thzcam.storage.files import StrPath, new_file

TEMPLATE = """\
# A thzcam bench. As written, it runs on the simulator. For real instruments, fill in [optics].
# In [modulator] and [detector], delete driver = "sim" and take the # off the lines of one driver.
# Test the result with: thzcam check FILE

[optics]
shape = [28, 28]         # Rows and columns of a mask.
pixel_mm = 0.5           # The side of a mask's pixel on the wafer.
wavelength_mm = 0.856
standoff_mm = 10.0       # From the wafer to the sample.
detector_mm = 175.0      # From the sample to the detector; inf behind a lens.
# No fit reveals these two, and either one wrong gives a wrong image that looks right.
chopped = "source"       # What the chopper interrupts: the "source" or the "projector".
holder = "opaque"        # What surrounds the sample: an "opaque" holder, or "none".
# detection = "bucket"   # If it sums intensity; "field" if X and Y are the field itself.
# response_exponent = 0.5          # If it reads the amplitude, not the intensity.
# calibration = 'calibration.h5'   # From thzcam calibrate. It overrides the values above.

[modulator]
driver = "sim"

## A projector or DMD that is a second screen:
# driver = "screen"
# screen = 1             # Its number from 0, or its name. Needless with two screens.
# latency_ms = 100       # Until the light follows a frame. thzcam check measures it.

## A LightCrafter 6500 or 9000 on USB:
# driver = "dlpc900"
# batch = 400            # Masks in one upload. Try 1 if stepping through a batch fails.

## A Vialux ALP board:
# driver = "alp"
# version = "4.3"        # Of Vialux's library.

## For any of them:
# cell_px = 16           # Display pixels to a mask's pixel, or [rows, columns] of them.
# origin_px = [316, 736] # The mask's top left corner, as [row, column]. Centred if left out.
# flip_up_down = false
# flip_left_right = false
# quarter_turns = 0      # Anticlockwise.
# light_blocks = true    # As on a silicon wafer. Use false if lit pixels transmit.

[detector]
driver = "sim"

## An SR830 lock-in. Settings that are left out stay as on its front panel.
# driver = "sr830"
# resource = "GPIB0::8::INSTR"     # Or "ASRL3::INSTR" for COM3, with baud_rate.
# time_constant_s = 0.01
# slope_db = 24
# sensitivity_v = 0.1

## An SR860 or SR865A lock-in:
# driver = "sr860"
# resource = "TCPIP::192.168.0.5::INSTR"
# time_constant_s = 0.01
# slope_db = 24
# input_range_v = 0.3

## A 34401A or 3446xA multimeter:
# driver = "multimeter"
# resource = "ASRL3::INSTR"
# range_v = 10
# nplc = 1               # The integration time in mains cycles.
# response_ms = 50       # How long the detector in front of it takes to settle.

## An NI-DAQmx digitiser:
# driver = "nidaq"
# channel = "Dev1/ai0"
# trigger_channel = "Dev1/ai1"     # For rate_hz: an analogue input that sees the trigger.
# range_v = 10
# response_ms = 1        # How long the detector in front of it takes to settle.

## A class of your own, in mylab.py beside this file:
# driver = "mylab:Pyrometer"

## With a stage, take the # off these four lines, and off those of its driver:
# [stage]
# limits_mm = [0.0, 50.0]          # It is never sent beyond these. Homing goes to 0.
# reference_mm = 10.0    # Its position when the stand-off is that of [optics].
# direction = 1          # -1 if the stand-off shrinks as the position grows.

## Simulated:
# driver = "sim"

## Zaber:
# driver = "zaber"
# port = "COM4"
# microstep_um = 0.047625          # From the stage's data sheet.

## Newport:
# driver = "newport"
# port = "COM5"
# controller = "smc100"  # Or "conex".

[acquisition]
averages = 1             # Readings for each mask.
# settle_ms = 250        # The wait after each mask. If left out, it follows the instruments.
# rate_hz = 200          # Masks a second, by a trigger cable from the modulator to the detector.
# confirm = true         # Play each batch twice and compare, if the detector keeps no times.
"""


def write_template(path: StrPath) -> None:
    with new_file(path) as content:
        content.write(TEMPLATE.encode())

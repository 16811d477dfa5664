"""A ROS 2 node that publishes each of an ffp-vision sensor's frames on `faces`, as a Detection2DArray."""

import contextlib

import rclpy
from ffp_sensor import ADDRESS, Face
from ffp_sensor_pi import PiFaceSensor
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

POLL_SECONDS = 0.01


def detection_of(face: Face) -> Detection2D:
    """Its first result is the confidence that this is a face, and its second is the expression."""
    detection = Detection2D()
    detection.bbox.center.position.x = (face.left + face.right) / 2
    detection.bbox.center.position.y = (face.top + face.bottom) / 2
    detection.bbox.size_x = float(face.right - face.left)
    detection.bbox.size_y = float(face.bottom - face.top)
    for name, percent in (("face", face.confidence), (face.expression, face.score)):
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = name, percent / 100
        detection.results.append(result)
    return detection


class FaceSensorNode(Node):
    def __init__(self) -> None:
        super().__init__("face_sensor")
        bus, address = self.declare_parameter("bus", 1).value, self.declare_parameter("address", ADDRESS).value
        self.frame_id = self.declare_parameter("frame_id", "camera").value
        self.sensor = PiFaceSensor(bus, address)
        self.publisher = self.create_publisher(Detection2DArray, "faces", 10)
        self.create_timer(POLL_SECONDS, self.poll)

    def poll(self) -> None:
        """A fault publishes nothing, since an empty array would say that nobody is there."""
        try:
            report = self.sensor.read()
        except OSError as error:
            self.get_logger().warning(f"cannot read the sensor: {error}", throttle_duration_sec=5)
            return
        if report and report.status != "ok":
            self.get_logger().warning(f"the sensor's status is {report.status}", throttle_duration_sec=5)
        elif report:
            message = Detection2DArray()
            message.header.stamp, message.header.frame_id = self.get_clock().now().to_msg(), self.frame_id
            message.detections = [detection_of(face) for face in report.faces]
            for detection in message.detections:
                detection.header = message.header
            self.publisher.publish(message)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(FaceSensorNode())

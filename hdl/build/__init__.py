"""Tool flows: from the design to a project, a report and a bitstream."""

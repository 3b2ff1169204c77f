"""All that is known about the files of earlier releases. Each comes out in today's form."""

"""Finding the faces in a picture, with either detector, and cutting each out for the next network."""

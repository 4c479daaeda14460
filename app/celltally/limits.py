"""The largest input that celltally takes. Each limit is set above real use."""

FIELD_PIXELS = 110_000_000  # width × height of one field
FIELD_BYTES = 2 * 2**30  # one decoded field, all channels
CHANNELS = 64
FIELDS_PER_FILE = 100_000
PLANES_PER_FILE = 1_000_000  # channels × z planes × time points of one position
CELLS_PER_FIELD = 1_000_000
CELL_VALUES = 40_000_000  # width × height × channels of one cell's box
BOX_COVER = 16  # how many times over the boxes of a mask's objects may cover their field
FILES_PER_IMPORT = 1_000_000
UPLOAD_BYTES = 8 * 2**30  # one uploaded file
REQUEST_BYTES = 8 * 2**20  # any other request body
TABLE_BYTES = 256 * 2**20  # a table of labels or a plate map
FEATURE_TABLE_BYTES = 16 * 2**30  # unpacked
FEATURE_TABLE_ROWS = 2_000_000
FEATURE_TABLE_COLUMNS = 10_000
FEATURE_TABLE_VALUES = 1_000_000_000  # rows × columns
FEATURE_TABLE_IMAGES = 200_000
PLATE_MAP_ROWS = 200_000
PLATE_MAP_VALUES = 4_000_000  # rows × columns
STAGES = 200
NAME_LENGTH = 100
QUEUE_BATCH = 1_000
LABELS_PER_CALL = 50_000
SIGN_IN_FAILURES = 10  # per name and address, within the window below
SIGN_IN_WINDOW_SECONDS = 300
NOTE_LENGTH = 2_000

"""Who may use each route. A route that is in no list fails `test_security.py`.

A line is a method and its paths. `API` is a project's REST address, and `PAGE` its pages'.
"""

# No account is needed; where there is a secret, it is the proof.
ANYONE = """
GET /api/v1/docs /api/v1/health /api/v1/openapi.json
POST /api/v1/invitations/register /api/v1/reset
GET /enter/{secret} /join/{secret} /reset/{secret} /setup/{secret} /sign-in
POST /join/{secret} /reset/{secret} /setup/{secret} /sign-in /sign-out
"""

ACCOUNTS = """
GET /api/v1/deleted-projects /api/v1/me /api/v1/projects /api/v1/tokens
POST /api/v1/invitations/accept /api/v1/tokens
PUT /api/v1/password
DELETE /api/v1/tokens/{token_id}
GET / /password /tokens
POST /join/{secret}/accept /password /tokens /tokens/{token_id}/revoke
"""

VIEWERS = """
GET API API/cells API/cells.csv API/cells/{cell_id}/crop.png API/cells/{cell_id}/field.png
GET API/cells/{cell_id}/history API/channels API/comparisons.csv API/counts API/counts.csv
GET API/counts-over-time API/counts-over-time.csv API/time-points
GET API/curves.csv API/deleted-images API/examples API/exclusions.csv API/features.csv
GET API/figure.png API/figure.svg API/findings API/guide API/history.csv API/images
GET API/images/{image_id}/cells API/images/{image_id}/picture.png API/images/{image_id}/polygons
GET API/images/{image_id}/preview.png API/imports/{import_id} API/jobs API/labels.csv API/layout
GET API/masks.zip API/members API/model API/model/confused API/model/doubts API/model/learners
GET API/model.celltally API/crops.zip API/features.parquet API/qupath.zip API/rois.zip
GET API/model/positive API/models API/outlines API/precision API/quality API/report.html API/reviews
GET API/settings API/snapshots API/stage-changes API/stages API/stages/{stage_id}/groups
GET API/workbook.xlsx API/z-prime.csv
GET API/downloads API/downloads/{download_id} API/downloads/{download_id}/file
POST API/downloads API/downloads/{download_id}/cancel
GET PAGE PAGE/cells PAGE/cells/{cell_id} PAGE/counts PAGE/deleted-images PAGE/export PAGE/guide
GET PAGE/counts/over-time
GET PAGE/images PAGE/images/{image_id} PAGE/jobs PAGE/model PAGE/model/confused/{label}/{predicted}
GET PAGE/model/doubts PAGE/outlines PAGE/plate PAGE/settings PAGE/stages
GET PAGE/stages/{stage_id}/groups PAGE/team
"""

LABELLERS = """
POST API/images/{image_id}/corrections API/labels API/labels/clear API/model/learners API/notes
POST API/queue API/queue/renew API/reviews/{cell_id}
GET PAGE/queue PAGE/reviews
POST PAGE/cells/{cell_id}/notes PAGE/model/learners PAGE/reviews/{cell_id}
"""

# An upload's columns are here since they show values that will not be imported.
MANAGERS = """
GET API/agreement API/conflicts API/imports/{import_id}/columns API/invitations API/labellers
POST API/audits API/conflicts API/deleted-images API/deleted-images/{deleted_id}/restore API/imports
GET API/links
POST API/imports/preview API/imports/{import_id}/resume API/links
POST API/imports/{import_id}/start API/invitations API/jobs/{job_id}/cancel API/jobs/{job_id}/retry
POST API/labellers/{user_id}/restore API/labellers/{user_id}/withdraw API/layout/paint
POST API/layout/preview API/members API/snapshots API/stage-changes/{change_id}/undo
POST API/stages/{stage_id}/groups API/stages/{stage_id}/merge API/train
PUT API/agreement API/channels API/images/{image_id}/exclusion API/imports/{import_id}/files
PUT API/layout API/model/positive API/models/pinned API/outlines API/stages API/stages/{stage_id}
PUT API/wells/exclusion
PATCH API API/guide API/members/{user_id} API/settings
DELETE API API/deleted-images/{deleted_id} API/invitations/{invitation_id} API/layout
DELETE API/model/inherited
POST PAGE/model/let-go
DELETE API/members/{user_id} API/snapshots/{snapshot_id} API/stages/{stage_id}
GET PAGE/agreement PAGE/conflicts PAGE/delete PAGE/delete-images
GET PAGE/deleted-images/{deleted_id}/for-good PAGE/labellers/{user_id}/withdraw
GET PAGE/snapshots/{snapshot_id}/delete PAGE/stages/{stage_id}/merge PAGE/stages/{stage_id}/remove
POST PAGE/agreement PAGE/conflicts/{cell_id} PAGE/counts/audits PAGE/delete PAGE/delete-images
POST PAGE/deleted-images/{deleted_id}/for-good PAGE/deleted-images/{deleted_id}/restore PAGE/export
POST PAGE/guide PAGE/images/{image_id}/exclusion PAGE/jobs/{job_id}/{action}
POST PAGE/labellers/{user_id}/restore PAGE/labellers/{user_id}/withdraw PAGE/model/learner
POST PAGE/model/pin PAGE/model/positive PAGE/model/thresholds PAGE/rename PAGE/settings
POST PAGE/snapshots/{snapshot_id}/delete PAGE/stage-changes/{change_id}/undo PAGE/stages
POST PAGE/stages/save PAGE/stages/{stage_id}/groups PAGE/stages/{stage_id}/merge
POST PAGE/team/invitations PAGE/team/invitations/{invitation_id}/revoke PAGE/team/members
POST PAGE/team/members/{user_id} PAGE/team/members/{user_id}/remove
"""

# A manager of any project. A new one could import the server's folders.
FOUNDERS = """
POST /api/v1/projects /projects
"""

# To anyone else, a deleted project does not exist.
FORMER_MANAGERS = """
POST /api/v1/deleted-projects/{deleted_id}/restore
DELETE /api/v1/deleted-projects/{deleted_id}
GET /deleted-projects/{deleted_id}/for-good
POST /deleted-projects/{deleted_id}/for-good /deleted-projects/{deleted_id}/restore
"""

ADMINISTRATORS = """
GET /api/v1/accounts /api/v1/invitations
POST /api/v1/accounts/{user_id}/reset /api/v1/invitations
PATCH /api/v1/accounts/{user_id}
DELETE /api/v1/invitations/{invitation_id}
GET /accounts /server
POST /accounts/invitations /accounts/invitations/{invitation_id}/revoke /accounts/{user_id}
POST /accounts/{user_id}/reset
"""


def listed(text):
    text = text.replace("API", "/api/v1/projects/{name}").replace("PAGE", "/projects/{name}")
    lines = map(str.split, text.strip().splitlines())
    return [(method, path) for method, *paths in lines for path in paths]

from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

validate_name = RegexValidator(
    r"\A[^\s\x00-\x1f\x7f](?:[^\x00-\x1f\x7f]*[^\s\x00-\x1f\x7f])?\Z",
    _("A name is one line, with no space at either end."),
)

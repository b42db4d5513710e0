"""Where nodes run. Brokers do not know that two virtual machines share a host, so people tell the console."""

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from mqconsole.core.names import validate_name


class DataCentre(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True, validators=[validate_name])

    class Meta:
        ordering = ["name"]
        verbose_name = _("data centre")

    def __str__(self) -> str:
        return self.name


class Rack(models.Model):
    """Its name need only be unique within its data centre."""

    name = models.CharField(_("name"), max_length=100, validators=[validate_name])
    datacenter = models.ForeignKey(DataCentre, models.PROTECT, null=True, blank=True, related_name="racks")

    class Meta:
        ordering = ["datacenter__name", "name"]
        verbose_name = _("rack")
        constraints = [
            models.UniqueConstraint(fields=["datacenter", "name"], name="one_rack_a_name"),
            models.UniqueConstraint(fields=["name"], condition=models.Q(datacenter=None), name="one_loose_rack_a_name"),
        ]

    def __str__(self) -> str:
        return self.name


class Host(models.Model):
    """A physical machine. If it has a rack, its data centre is the rack's."""

    name = models.CharField(_("name"), max_length=255, unique=True, validators=[validate_name])
    rack = models.ForeignKey(Rack, models.PROTECT, null=True, blank=True, related_name="hosts")
    datacenter = models.ForeignKey(DataCentre, models.PROTECT, null=True, blank=True, related_name="hosts")
    notes = models.CharField(_("notes"), max_length=500, blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("host")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("host", args=[self.pk])

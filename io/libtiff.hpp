#pragma once

// The libtiff that ITK uses. ITK's TIFF class cannot read one page of a stack, tiles or doubles, and the system's
// libtiff links JBIG-KIT, which is under the GPL. Where ITK has its own copy, the functions have a prefix and the
// headers are not installed. These have had the same signatures since libtiff 4.0.
#ifdef CONESTREAM_ITK_HAS_OWN_LIBTIFF
#define TIFFClose itk_TIFFClose
#define TIFFCurrentDirOffset itk_TIFFCurrentDirOffset
#define TIFFFlush itk_TIFFFlush
#define TIFFGetFieldDefaulted itk_TIFFGetFieldDefaulted
#define TIFFIsTiled itk_TIFFIsTiled
#define TIFFLastDirectory itk_TIFFLastDirectory
#define TIFFOpen itk_TIFFOpen
#define TIFFReadDirectory itk_TIFFReadDirectory
#define TIFFReadEncodedStrip itk_TIFFReadEncodedStrip
#define TIFFReadTile itk_TIFFReadTile
#define TIFFScanlineSize itk_TIFFScanlineSize
#define TIFFSetErrorHandler itk_TIFFSetErrorHandler
#define TIFFSetField itk_TIFFSetField
#define TIFFSetSubDirectory itk_TIFFSetSubDirectory
#define TIFFSetWarningHandler itk_TIFFSetWarningHandler
#define TIFFTileRowSize itk_TIFFTileRowSize
#define TIFFWriteEncodedStrip itk_TIFFWriteEncodedStrip
#endif

#include <tiffio.h>

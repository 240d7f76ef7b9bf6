#pragma once

// The libtiff that ITK uses. ITK's TIFF class cannot read one page of a stack, tiles or doubles, and the system's
// libtiff links JBIG-KIT, which is under the GPL. Where ITK has its own copy, the functions have a prefix and the
// headers are not installed. These have had the same signatures since libtiff 4.0.
#if defined(CONESTREAM_LIBTIFF_AS_IN_ITK_5_4)
#define CONESTREAM_PREFIXED(name) itk_tiff_##name
#elif defined(CONESTREAM_LIBTIFF_AS_IN_ITK_5_2)
#define CONESTREAM_PREFIXED(name) itk_##name
#endif

#ifdef CONESTREAM_PREFIXED
#define TIFFClose CONESTREAM_PREFIXED(TIFFClose)
#define TIFFCurrentDirOffset CONESTREAM_PREFIXED(TIFFCurrentDirOffset)
#define TIFFFlush CONESTREAM_PREFIXED(TIFFFlush)
#define TIFFGetFieldDefaulted CONESTREAM_PREFIXED(TIFFGetFieldDefaulted)
#define TIFFIsTiled CONESTREAM_PREFIXED(TIFFIsTiled)
#define TIFFLastDirectory CONESTREAM_PREFIXED(TIFFLastDirectory)
#define TIFFOpen CONESTREAM_PREFIXED(TIFFOpen)
#define TIFFReadDirectory CONESTREAM_PREFIXED(TIFFReadDirectory)
#define TIFFReadEncodedStrip CONESTREAM_PREFIXED(TIFFReadEncodedStrip)
#define TIFFReadTile CONESTREAM_PREFIXED(TIFFReadTile)
#define TIFFScanlineSize CONESTREAM_PREFIXED(TIFFScanlineSize)
#define TIFFSetErrorHandler CONESTREAM_PREFIXED(TIFFSetErrorHandler)
#define TIFFSetField CONESTREAM_PREFIXED(TIFFSetField)
#define TIFFSetSubDirectory CONESTREAM_PREFIXED(TIFFSetSubDirectory)
#define TIFFSetWarningHandler CONESTREAM_PREFIXED(TIFFSetWarningHandler)
#define TIFFTileRowSize CONESTREAM_PREFIXED(TIFFTileRowSize)
#define TIFFWriteEncodedStrip CONESTREAM_PREFIXED(TIFFWriteEncodedStrip)
#endif

#include <tiffio.h>
